"""The four ways of using Acinus, each doing the same work for `benchmarks.interfaces`."""
