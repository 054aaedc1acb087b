"""The agent: the program that takes jobs from the server and runs them. Begin with `loop`."""
