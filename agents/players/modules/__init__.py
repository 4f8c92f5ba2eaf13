"""Torch modules as agents. Of the players, only these files import torch."""
