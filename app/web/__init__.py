"""What every page and endpoint shares: the gate, dependencies, rendering and errors."""
