"""Retention sweeps and policy simulation."""
