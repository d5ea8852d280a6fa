"""Print the bytes that two Dask workers send, to each other and to the client: `python -m benchmarks.traffic`."""

import trivium
from benchmarks.cluster import client_of, table
from trivium.distributed import fit, predict

N_ROWS, N_QUERIES, N_COLUMNS, N_PARTS = 8_000_000, 100_000, 3, 8


def _drain_log(dask_worker):
    sent = sum(transfer["compressed"] for transfer in dask_worker.transfer_outgoing_log)
    dask_worker.transfer_outgoing_log.clear()
    return sent


def main() -> None:
    client = client_of(2)

    def measured(name, n_items, call, *args, **options):
        client.run(_drain_log)
        result = call(*args, **options)
        sent = sum(client.run(_drain_log).values())
        print(f"| {name} | {sent:,} | {sent / n_items:.3g} |", flush=True)
        return result

    print("| Job | Bytes sent | For each row or query |\n|---|--:|--:|")
    X, y = table(client, N_ROWS, N_COLUMNS, N_PARTS)
    queries, _ = table(client, N_QUERIES, N_COLUMNS, 4, seed=1)
    bayes = measured("GaussianNB fit", N_ROWS, fit, trivium.GaussianNB(), X, y, client=client)
    measured("GaussianNB predict", N_QUERIES, client.compute, predict(bayes, queries), sync=True)
    measured("Perceptron fit, 10 epochs", N_ROWS, fit, trivium.Perceptron(max_iter=10, tol=None), X, y, client=client)
    for layout, apart in ("rows in no order", False), ("shards that lie apart", True):
        X, y = table(client, N_ROWS, N_COLUMNS, N_PARTS, apart=apart)
        model = measured(f"5-NN fit, {layout}", N_ROWS, fit, trivium.KNeighborsClassifier(), X, y, client=client)
        for turn in "first", "again":  # until it has timed the tasks, the scheduler may copy shards to even the load
            measured(f"5-NN predict, {layout}, {turn}", N_QUERIES, client.compute, predict(model, queries), sync=True)


if __name__ == "__main__":
    main()
