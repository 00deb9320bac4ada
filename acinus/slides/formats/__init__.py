"""One decoder a family of formats. Each gives a `Source`."""
