"""What Kubernetes and Argo CD add to an object, or drop from it, that their OpenAPI documents do not state."""

import re
from collections.abc import Callable
from typing import Any

from argoplan.manifests.values import Manifest, dig_text, same


def _anything(value: Any, holder: Manifest) -> bool:
    """Allocated, or chosen by a controller."""
    return True


def _one_of(*values: Any) -> Callable[[Any, Manifest], bool]:
    return lambda value, holder: any(same(value, default) for default in values)


def _copy_of(field: str) -> Callable[[Any, Manifest], bool]:
    return lambda value, holder: value == holder.get(field)


def _pull_policy(value: Any, container: Manifest) -> bool:
    if "image" not in container:  # It is ignored, so either may be the default.
        return value in ("Always", "IfNotPresent")
    name, _, digest = dig_text(container, "image").rpartition("/")[2].partition("@")
    floats = name.endswith(":latest") or not (":" in name or digest)
    return bool(value == ("Always" if floats else "IfNotPresent"))


_CONTAINER = {
    "imagePullPolicy": _pull_policy,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_FILES = {"defaultMode": 0o644}
_WEBHOOK = {"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": 10}
_ROLLING = {"type": "RollingUpdate"}
_RBAC = {"apiGroup": "rbac.authorization.k8s.io"}
_CPU_METRIC = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}

# By the name of the type that holds the field.
_FILLED_IN: dict[str, dict[str, Any]] = {
    "APIServiceSpec": {"caBundle": _anything},
    "ClusterRole": {"rules": lambda value, role: "aggregationRule" in role},
    "ConfigMapVolumeSource": _FILES,
    "Container": _CONTAINER,
    "ContainerPort": {"protocol": "TCP", "hostPort": _copy_of("containerPort")},
    "CronJobSpec": {"concurrencyPolicy": "Allow", "failedJobsHistoryLimit": 1, "successfulJobsHistoryLimit": 3}
    | {"suspend": False},
    "CSIDriverSpec": {"attachRequired": True, "fsGroupPolicy": "ReadWriteOnceWithFSType"}
    | {"volumeLifecycleModes": ["Persistent"]}
    | dict.fromkeys(("podInfoOnMount", "requiresRepublish", "seLinuxMount", "storageCapacity"), False),
    "CustomResourceConversion": {"strategy": "None"},
    "CustomResourceDefinitionNames": {
        "listKind": lambda value, names: value == f"{names.get('kind')}List",
        "singular": lambda value, names: value == dig_text(names, "kind").lower(),
    },
    "DaemonSetSpec": {"revisionHistoryLimit": 10},
    "DaemonSetUpdateStrategy": _ROLLING,
    "DeploymentSpec": {"progressDeadlineSeconds": 600, "replicas": 1, "revisionHistoryLimit": 10},
    "DeploymentStrategy": _ROLLING,
    "DownwardAPIVolumeSource": _FILES,
    "EndpointPort": {"protocol": "TCP"},
    "HorizontalPodAutoscalerSpec": {"minReplicas": 1, "metrics": [{"type": "Resource", "resource": _CPU_METRIC}]},
    "HPAScalingRules": {"policies": _anything, "selectPolicy": "Max", "stabilizationWindowSeconds": 0},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "IngressClassParametersReference": {"scope": "Cluster"},
    "JobSpec": {"backoffLimit": 6, "completionMode": "NonIndexed", "completions": 1, "parallelism": 1}
    | {"manualSelector": False, "podReplacementPolicy": _one_of("TerminatingOrFailed", "Failed"), "suspend": False}
    | {"selector": lambda value, job: not job.get("manualSelector")},
    "LimitRangeItem": {"default": _anything, "defaultRequest": _anything},
    "MatchResources": {"matchPolicy": "Equivalent"},
    "MutatingWebhook": _WEBHOOK | {"reinvocationPolicy": "Never"},
    "NamedRuleWithOperations": {"scope": "*"},
    "NamespaceSpec": {"finalizers": ["kubernetes"]},
    "NetworkPolicyPort": {"protocol": "TCP"},
    "NetworkPolicySpec": {
        "policyTypes": lambda value, spec: value == ["Ingress", *(["Egress"] if spec.get("egress") else [])]
    },
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "PersistentVolumeClaim": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": _anything},
    "PersistentVolumeClaimSpec": {"storageClassName": _anything, "volumeMode": "Filesystem", "volumeName": _anything}
    | {"dataSource": _copy_of("dataSourceRef"), "dataSourceRef": _copy_of("dataSource")},
    "PersistentVolumeSpec": {"claimRef": _anything, "persistentVolumeReclaimPolicy": "Retain"}
    | {"volumeMode": "Filesystem"},
    "PodSpec": {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler"}
    | {"serviceAccount": _copy_of("serviceAccountName"), "serviceAccountName": _copy_of("serviceAccount")}
    | {"enableServiceLinks": True, "nodeName": _anything, "preemptionPolicy": "PreemptLowerPriority"}
    | {"priority": _anything, "terminationGracePeriodSeconds": 30},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "Probe": {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "ProjectedVolumeSource": _FILES,
    "ReplicaSetSpec": {"replicas": 1},
    "ResourceFieldSelector": {"divisor": "0"},
    "RoleRef": _RBAC,
    "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
    "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "RollingUpdateStatefulSetStrategy": {"maxUnavailable": 1, "partition": 0},
    "RuleWithOperations": {"scope": "*"},
    "Secret": {"type": "Opaque", "data": lambda value, secret: secret["type"] == "kubernetes.io/service-account-token"},
    "SecretVolumeSource": _FILES,
    "ServiceAccount": {"secrets": _anything},
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "ServicePort": {"nodePort": _anything, "protocol": "TCP", "targetPort": _copy_of("port")},
    "ServiceReference": {"port": 443},
    "ServiceSpec": {"externalTrafficPolicy": "Cluster", "internalTrafficPolicy": "Cluster", "type": "ClusterIP"}
    | {"allocateLoadBalancerNodePorts": True, "sessionAffinity": "None"}
    | dict.fromkeys(("clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies", "ipFamilyPolicy"), _anything),
    "ClientIPConfig": {"timeoutSeconds": 10800},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "StatefulSetSpec": {"podManagementPolicy": "OrderedReady", "replicas": 1, "revisionHistoryLimit": 10},
    "StatefulSetUpdateStrategy": _ROLLING,
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "Subject": _RBAC,
    "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "ValidatingWebhook": _WEBHOOK,
    "WebhookClientConfig": {"caBundle": _anything},
}

# Go omits these when they are false or 0. Most other such fields are pointers, for which that is a value like any.
_OMITS_ZERO = frozenset(
    """deprecated exclusiveMaximum exclusiveMinimum failureThreshold globalDefault healthCheckNodePort hostIPC
    hostNetwork hostPID hostPort initialDelaySeconds minReadySeconds nodePort nullable paused periodSeconds
    preserveUnknownFields priority publishNotReadyAddresses readOnly stdin stdinOnce successThreshold targetPort
    timeoutSeconds tty uniqueItems x-kubernetes-embedded-resource x-kubernetes-int-or-string""".split()  # noqa: SIM905
)
# Fields that mean something by being there, even when they are empty.
_PRESENCE_COUNTS = {
    "NetworkPolicyPeer": ("namespaceSelector", "podSelector"),
    "PersistentVolumeClaimSpec": ("storageClassName",),
    "PodAffinityTerm": ("labelSelector", "namespaceSelector"),
    "PodDisruptionBudgetSpec": ("selector",),
    "CustomResourceSubresources": ("status",),
    "JSONSchemaProps": ("default",),
    "TopologySpreadConstraint": ("labelSelector",),
    "Volume": ("emptyDir",),
}

_WRITTEN_BY_CONTROLLERS = re.compile(
    r"""deployment\.kubernetes\.io/revision | deprecated\.daemonset\.template\.generation
    | (pv|volume|volume\.beta)\.kubernetes\.io/.* | kubernetes\.io/(metadata\.name|service-account\.uid)
    | (batch\.kubernetes\.io/)?(controller-uid|job-name)
    | autoscaling\.alpha\.kubernetes\.io/(conditions|current-metrics)
    | kubernetes\.io/pvc?-protection | service\.kubernetes\.io/load-balancer-cleanup | foregroundDeletion
    | argocd\.argoproj\.io/(refresh|hydrate|application-set-refresh) | notified\.notifications\.argoproj\.io
    | (pre|post)-delete-finalizer\.argocd\.argoproj\.io(/cleanup)?""",
    re.VERBOSE,
)


def is_filled_in(type_name: str, field: str, holder: Manifest) -> bool:
    """Whether the server gives the field the value that it has in `holder`, when nobody sets it."""
    default = _FILLED_IN.get(type_name, {}).get(field)
    return bool(default(holder[field], holder)) if callable(default) else same(holder[field], default)


def presence_counts(type_name: str, field: str) -> bool:
    return field in _PRESENCE_COUNTS.get(type_name, ())


def is_omitted(type_name: str, field: str, value: Any) -> bool:
    """Whether a built-in type takes this value of its field for no value."""
    if presence_counts(type_name, field):
        return False
    return not value and (field in _OMITS_ZERO or not isinstance(value, int | float))


def is_written_by_controllers(name: str) -> bool:
    """Of a label, an annotation or a finalizer."""
    return bool(_WRITTEN_BY_CONTROLLERS.fullmatch(name))
