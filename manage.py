#!/usr/bin/env python
from orchestrator_site.cli import main

if __name__ == "__main__":
    main()
