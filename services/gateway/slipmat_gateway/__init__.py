"""The REST API, the pages, sign-in and the read models behind them."""
