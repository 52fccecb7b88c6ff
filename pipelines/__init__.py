"""Whole jobs, and the runners that they run on."""

import logging

# Importing Beam warns about BigQuery's libraries, which nothing here uses.
logging.getLogger().addFilter(lambda record: not str(record.msg).startswith("apitools not found"))
