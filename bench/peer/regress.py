"""pyfixest from a CSV file to clustered errors: regress.py FILE FORMULA CLUSTER map|lsmr."""

import json
import sys
from importlib.util import find_spec

import pandas as pd
from pyfixest.demeaners import LsmrDemeaner, MapDemeaner
from pyfixest.estimation import feols

file, formula, cluster, demeaner = sys.argv[1:]
reader = "pyarrow" if find_spec("pyarrow") else "c"
fit = feols(
    formula,
    pd.read_csv(file, engine=reader),
    vcov={"CRV1": cluster},
    demeaner=MapDemeaner() if demeaner == "map" else LsmrDemeaner(),
    copy_data=False,
    store_data=False,
    lean=True,
)
estimates, errors = fit.coef(), fit.se()
coefficients = {name: {"estimate": estimates[name], "se": errors[name]} for name in estimates.index}
print(json.dumps({"reader": reader, "coefficients": coefficients}))
