"""Runs and reads the boosters of XGBoost and LightGBM, through the libraries themselves."""
