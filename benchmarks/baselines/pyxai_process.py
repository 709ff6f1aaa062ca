"""Times PyXAI's reasons (Audemard and others 2024) for an XGBoost classifier.

PyXAI needs other versions of libraries than ours, so this runs in the environment that
$PYXAI_PYTHON belongs to. Its arguments are a saved model, and a CSV of encoded rows.
"""

import json
import sys
import time

import pandas as pd
import xgboost
from pyxai import Explaining, Learning

model, rows = xgboost.XGBClassifier(), pd.read_csv(sys.argv[2]).to_numpy()
model.load_model(sys.argv[1])
start = time.perf_counter()
_, trees = Learning.ModelIO.import_models(model, instances_type="tabular")
explainer, columns = Explaining.initialize(trees), []
for row in rows:
    explainer.set_instance(row)
    reason = explainer.tree_specific_reason()
    columns.append(sorted({trees.get_id_features([literal])[0] - 1 for literal in reason}))
print(json.dumps({"seconds": time.perf_counter() - start, "columns": columns}))
