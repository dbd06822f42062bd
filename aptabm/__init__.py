"""Simulate cloud storage under advanced persistent threats."""
