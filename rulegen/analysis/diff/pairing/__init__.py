"""Pairs the inputs, outcomes and rules of two models."""
