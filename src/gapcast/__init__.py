"""Decompose disparities and forecast interventions."""
