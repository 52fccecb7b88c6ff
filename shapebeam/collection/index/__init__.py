"""The shards and pages that search reads. All of them can be made again from the table."""
