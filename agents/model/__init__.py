"""The Messages API: client, retries, prices, record and replay."""
