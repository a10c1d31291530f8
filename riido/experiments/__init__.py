"""Budgeted comparisons of coding agents.

An experiment goes from `planning` to `run.controller`, which writes the ledger, and on to `ledger.publishing`
and `analysis.summary`. Each folder imports only from the lines below its own:

    run, analysis
    agents, counts
    ledger
    plan
"""
