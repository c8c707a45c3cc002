"""Starts nodes, clients and tools for the tests, and looks at what they did."""
