"""Ranks cases by the probability of one outcome: a points table, score bands and a cutoff.

Start reading at `scorecard.py`. The search for rules is in `search.py`.
"""
