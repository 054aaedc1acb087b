"""Finding items by their words.

An add must not wait for a text index. So database triggers only note which items have changed, the worker
indexes those in batches, and a search reads the ones that are still waiting.
"""
