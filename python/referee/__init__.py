"""Bots, clients and rules for the referee."""
