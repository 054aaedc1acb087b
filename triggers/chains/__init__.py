"""Triggers that follow each other, and how their runs belong together.

A *chain* is a set of triggers that are linked by `Trigger.after`, and each of them is a *step*. A step's
*upstreams* are those that it follows. A *start* has none, and a *join* has several. A *pass* is one trip
through the chain: at most one run of each step.
"""
