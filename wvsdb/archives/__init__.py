"""Clients of the public archives."""
