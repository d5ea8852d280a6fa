"""`trivium predict`."""

from trivium.cli.shared import File, Model, Reading, TableOut, check_outputs, load_table_model, read, reads_tables, tell


@reads_tables
def predict(reading: Reading, model: Model, file: File, out: TableOut = None) -> None:
    """Write a table's rows with a prediction and class probabilities."""
    check_outputs([out], [model, file])
    import polars as pl

    from trivium.tables.names import distinct_names
    from trivium.tables.wording import counted
    from trivium.tables.writing import write_table, writer_for

    if out:
        writer_for(out)
    classifier = load_table_model(model)
    table = read(file, reading, like=classifier.schema_.ignoring([classifier.schema_.target]))
    classes = pl.Series("prediction", classifier.classes_.tolist())
    if hasattr(classifier, "predict_proba"):
        shares = classifier.predict_proba(table)
        added = [classes.gather(shares.argmax(axis=1))]
        added += [pl.Series(f"probability_{label}", shares[:, at]) for at, label in enumerate(classes)]
    else:
        added = [pl.Series("prediction", classifier.predict(table).tolist())]
    cells = table.grid.cells
    names = distinct_names([*(column.name for column in added), *cells.columns])[len(added) :]
    renamed = {old: new for old, new in zip(cells.columns, names, strict=True) if old != new}
    tell(*(f"The input's column {old!r} is written as {new!r}." for old, new in renamed.items()))
    write_table([cells.rename(renamed).hstack(added)], out)
    if out:
        tell(f"Wrote {counted(len(cells), 'prediction')} to {out}.")
