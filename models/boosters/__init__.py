"""Runs and reads the boosters of XGBoost, LightGBM, CatBoost and InterpretML."""
