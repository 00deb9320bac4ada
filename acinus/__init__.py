"""The science of Acinus: arrays and dataclasses in and out, usable from a notebook."""
