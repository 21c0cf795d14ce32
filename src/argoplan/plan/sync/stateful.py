"""The kinds that hold data."""

from fnmatch import fnmatchcase
from functools import cache

_CLOUD_GROUPS = ("*.services.k8s.aws", "*.cnrm.cloud.google.com", "*.upbound.io", "*.crossplane.io", "*.azure.com")
_CLOUD_KINDS = (
    "*Bucket *Cluster *Database *Dataset *Disk *FileSystem *Instance *Queue *ReplicationGroup *Repository *Snapshot "
    "*Stream *Table *Topic *Vault *Volume *CryptoKey Key Secret SecretManagerSecret Redis *Server StorageAccount "
    "DatabaseAccount ResourceGroup"
)

# Globs on the group, each with globs on the kind.
_KINDS = {
    "": "Namespace PersistentVolume PersistentVolumeClaim",
    "apiextensions.k8s.io": "CustomResourceDefinition",  # Its custom resources go with it.
    "apps": "StatefulSet",
    "apps.kruise.io": "StatefulSet",
    "snapshot.storage.k8s.io": "VolumeSnapshot VolumeSnapshotContent",
    "acid.zalan.do": "postgresql",
    "cassandra.datastax.com": "CassandraDatacenter",
    "cdi.kubevirt.io": "DataVolume",
    "ceph.rook.io": "CephBlockPool CephCluster CephFilesystem CephObjectStore",
    "clickhouse.altinity.com": "ClickHouseInstallation",
    "cluster.x-k8s.io": "Cluster",
    "crdb.cockroachlabs.com": "CrdbCluster",
    "databases.spotahome.com": "RedisFailover",
    "dragonflydb.io": "Dragonfly",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "*etcd*": "EtcdCluster",
    "k8s.mariadb.com": "Database MariaDB",
    "k8ssandra.io": "K8ssandraCluster",
    "kafka.strimzi.io": "Kafka KafkaNodePool KafkaTopic",
    "kubedb.com": "*",
    "kubevirt.io": "VirtualMachine",
    "longhorn.io": "Volume",
    "minio.min.io": "Tenant",
    "*mongodb.com": "AtlasDeployment MongoDB MongoDBCommunity",
    "mysql.oracle.com": "InnoDBCluster",
    "objectbucket.io": "ObjectBucket ObjectBucketClaim",
    "opensearch.*": "OpenSearchCluster",
    "*.percona.com": "PerconaPGCluster PerconaServerMongoDB PerconaServerMySQL PerconaXtraDBCluster",
    "pingcap.com": "TidbCluster",
    "postgres-operator.crunchydata.com": "PostgresCluster",
    "postgresql.cnpg.io": "Cluster Database",
    "rabbitmq.com": "Queue RabbitmqCluster Vhost",
    "redis.redis.opstreelabs.in": "Redis RedisCluster RedisReplication",
    "scylla.scylladb.com": "ScyllaCluster",
    "stackgres.io": "SGCluster",
} | dict.fromkeys(_CLOUD_GROUPS, _CLOUD_KINDS)


@cache
def is_stateful(group: str, kind: str, more: tuple[str, ...]) -> bool:
    """`more` has globs on KIND or KIND.GROUP."""
    known = [glob for groups, kinds in _KINDS.items() if fnmatchcase(group, groups) for glob in kinds.split()]
    return any(fnmatchcase(kind, glob) for glob in (*known, *more)) or any(
        fnmatchcase(f"{kind}.{group}", glob) for glob in more
    )
