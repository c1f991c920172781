"""Turns files of results into the documentation's plots and tables."""
