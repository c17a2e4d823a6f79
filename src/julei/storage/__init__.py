"""Save a fitted model or an analysis, and load it again.

A file is a zip archive of `julei.json` and the arrays `0.npy`, `1.npy` and so on, in version 1.0 of NumPy's format and
never of Python objects.

```json
{"version": 2, "written_by": "0.1.0", "model": {
  "$kind": "KMeans",
  "parameters": {"n_clusters": 3, "...": "..."},
  "attributes": {"cluster_centers_": {"$kind": "array", "file": "0.npy"}, "...": "..."},
  "state": {"...": "..."}}}
```

`version` is the format's, and `written_by` the release. A value that JSON lacks is an object with a `$kind`.

- An estimator has its constructor's `parameters`, its public `attributes`, and as `state` whatever else `predict`
  needs: its reference rows with their fitted metric and labels, and the distance beyond which a new row is noise.
  Search trees are built again.
- An `Analysis` has the table's `encoding`, the `estimator` of encoded rows, the reported `numbers` of that estimator's
  labels, the `summary` of `--json`, the report's `figures`, and its other `levels`. In a `Classifier`, the estimator's
  labels are indices into the summary's classes.
- Parameters, classes and categories keep their types. As `text`, bytes are hexadecimal and dates are ISO 8601. A `dict`
  whose keys are not all text is a list of pairs, a `sparse` matrix is compressed by rows, and `ipc` is the bytes of an
  Arrow file or stream.
- Under a mixed metric, medoids and core rows stay in the frame that they came in, so loading them needs its library.
"""

from julei.storage._files import load, save

__all__ = ["load", "save"]
