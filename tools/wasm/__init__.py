"""Builds the engine as WebAssembly, for the JavaScript module."""
