"""Opponents for browsers and Node: the engine as WebAssembly, and the JavaScript around it."""
