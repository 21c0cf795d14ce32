# Manifests that a server gives back otherwise than they were written.
apiVersion: apps/v1
kind: Deployment
metadata: {name: respelt, namespace: default}
spec:
  selector: {matchLabels: {app: respelt}}
  template:
    metadata: {labels: {app: respelt}, annotations: {}}
    spec:
      hostNetwork: true
      serviceAccount: default
      affinity: {}
      imagePullSecrets: []
      initContainers: [{name: first, image: "first@sha256:0000000000000000000000000000000000000000000000000000000000000000"}]
      containers:
        - name: main
          image: "registry.example.com:5000/main"
          misspelt: dropped
          ports: [{containerPort: 80}]
          resources: {limits: {cpu: 0.0001, memory: 1e9, ephemeral-storage: 2048Ki}}
          livenessProbe: {grpc: {port: 80}}
          lifecycle: {preStop: {httpGet: {port: 80}}}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: login, secret: {secretName: login}}
        - {name: facts, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
---
apiVersion: v1
kind: Service
metadata: {name: respelt, namespace: default}
spec: {type: LoadBalancer, clusterIP: "", externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: respelt, namespace: default}
data:
  folded: |
    Zm9sZGVk
    IHRleHQ=
---
{apiVersion: v1, kind: Namespace, metadata: {name: respelt}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: respelt, namespace: respelt}, spec: {limits: [{type: Container, max: {cpu: 2}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: respelt, namespace: respelt}, spec: {hard: {pods: 1000}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: respelt}
spec: {capacity: {storage: 1024Mi}, accessModes: [ReadOnlyMany], storageClassName: respelt, hostPath: {path: /srv}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: respelt, namespace: default}
spec: {maxUnavailable: 0, selector: {matchLabels: {}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: respelt, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: respelt}
  maxReplicas: 3
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: respelt}, provisioner: example.com/disk}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: respelt.example.com}, spec: {}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: respelt}, value: 0, globalDefault: false}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: respelt}
webhooks:
  - name: respelt.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: respelt, namespace: default}}
    rules: [{apiGroups: [unused.example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: respelts.example.org}
spec:
  group: example.org
  scope: Namespaced
  preserveUnknownFields: false
  names: {kind: Respelt, plural: respelts, categories: []}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .size, priority: 0}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            size: {type: integer, nullable: false, minimum: 0, default: 0}
            parts: {type: array, items: {type: string}, default: []}
            free: {type: object, additionalProperties: {type: string, description: ""}}
status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
