"""The product's own settings, with one more route."""

from orchestrator_site.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.peers.bare_view"
