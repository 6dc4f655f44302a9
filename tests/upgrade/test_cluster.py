"""A cluster of the release of format 1 is stopped, and today's processes start on its databases, queues and volume."""

import pytest

from tests.cluster.harness import Cluster, patiently
from tests.deploy.rendering import chart_containers, chart_objects, example_secret
from tests.upgrade import library

OLD_PARTS = ("gateway", "library", "catalog", "analysis", "indexer", "native", "neural")
WORKERS_AND_JOBS = {"native", "neural", "index", "schemas"}


class UpgradedCluster(Cluster):
    """Runs the release's code for as long as `release` is set."""

    release = None

    def _command(self, name):
        return self.release.command if self.release else super()._command(name)

    def _environment(self, container):
        return super()._environment(container) | (self.release.environment if self.release else {})


@pytest.mark.timeout(600)
def test_a_clusters_databases_open_whole(release, request, tool, tmp_path):
    objects = chart_objects(tool, {"music": [{"claim": "pool", "path": "/music"}]})
    cluster = UpgradedCluster(chart_containers(objects, example_secret), tmp_path, request)
    cluster.release = release
    with cluster.running():
        old = {name: cluster.start(name) for name in OLD_PARTS}
        cluster.wait_until_ready()
        work = library.do_work(cluster.client(old["gateway"], "ada"), cluster.music, release.hold_transfers)
        for pod in old.values():
            pod.stop()

        cluster.release = None
        cluster.pods.clear()
        cluster.execute("schemas", *cluster.containers["schemas"].arguments)
        new = {name: cluster.start(name) for name in cluster.containers.keys() - WORKERS_AND_JOBS}
        cluster.wait_until_ready()
        ada = cluster.client(new["gateway"], "ada")
        patiently(lambda: library.check_tracks_and_crates(ada, work))
        library.check_finished_transfers(ada, work)
        library.check_unfinished_transfers(ada, work)
        library.check_work_goes_on(ada, work)
        assert cluster.logged_errors() == []
