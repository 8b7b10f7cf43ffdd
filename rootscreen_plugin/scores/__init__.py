"""Node scores, penalties and the regressions behind them."""
