# A valid repository that uses many fields: each key is a path, and each value that file's content.
.argoplan.yaml:
  repo-urls: [https://git.example.com/acme/gitops.git]
  kube-version: "1.33"
  guard: any
  max-deleted-apps: 3
  parameters-file: parameters.yaml
  clusters:
    - {name: eu, server: https://eu.example.com, labels: {env: prod}, annotations: {a: b}, kube-version: "1.32"}
  argocd-cm: {timeout.reconciliation: 60s}
  guard-exceptions: [{app: a, kind: b}]
  stateful-kinds: [Bucket]
  blocking-rules: [sync-fails]
  folds: [{kind: Deployment, paths: [spec.replicas]}]
  argocd-url: https://argocd.example.com
  plugin-definitions:
    - {metadata: {name: own}, spec: {generate: {command: [cat]}, discover: {fileName: kustomization.yaml}}}
parameters.yaml:
  previews: {pullRequest: [{number: "7", branch: topic, labels: [preview]}]}
argocd/root.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: &meta
    name: root
    namespace: argocd
    labels: {team: a}
    annotations: {argocd.argoproj.io/sync-wave: "1", argocd.argoproj.io/manifest-generate-paths: .}
    finalizers: [resources-finalizer.argocd.argoproj.io]
  spec:
    project: default
    destination: {server: &here https://kubernetes.default.svc, namespace: argocd}
    source: {repoURL: &url https://git.example.com/acme/gitops.git, targetRevision: HEAD, path: children}
    syncPolicy: &automated {automated: {prune: true}}
children/plain.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {<<: *meta, name: plain}
  spec:
    project: team
    destination: {name: us, namespace: plain}
    source:
      repoURL: *url
      targetRevision: main
      path: plain
      directory:
        recurse: true
        include: "*.yaml"
        exclude: "{a,b}.yaml"
        jsonnet: {libs: [lib], tlas: [{name: a, value: b}], extVars: [{name: a, value: "1", code: true}]}
    syncPolicy:
      automated: {prune: true, selfHeal: true, allowEmpty: false, enabled: true}
      syncOptions: [CreateNamespace=true, RespectIgnoreDifferences=true]
      managedNamespaceMetadata: {labels: {a: b}}
      retry: {limit: 2}
    ignoreDifferences:
      - {group: apps, kind: StatefulSet, jsonPointers: [/spec/replicas], jqPathExpressions: [.spec.paused]}
argocd/chart.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: chart, namespace: argocd}
  spec:
    project: default
    destination: {server: *here, namespace: chart}
    sources:
      - {repoURL: *url, ref: values}
      - repoURL: *url
        path: chart
        helm:
          releaseName: web
          valueFiles: [$values/envs/prod.yaml]
          valuesObject: {level: info}
          values: "a: b"
          parameters: [{name: a, value: b, forceString: true}]
          fileParameters: [{name: f, path: values.yaml}]
          apiVersions: [a/v1]
          kubeVersion: "1.33"
          skipCrds: true
    syncPolicy: *automated
argocd/overlay.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: overlay, namespace: argocd}
  spec:
    project: default
    destination: {server: *here, namespace: overlay}
    source:
      repoURL: *url
      path: overlay
      kustomize:
        namePrefix: a-
        images: ["web=web:2"]
        replicas: [{name: db, count: 2}]
        commonLabels: {a: b}
        commonAnnotations: {a: b}
        components: [../component]
        patches: [{target: {kind: Service}, patch: !text [{op: add, path: /spec/type, value: NodePort}]}]
    syncPolicy: *automated
argocd/plugin.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: plugin, namespace: argocd}
  spec:
    project: default
    destination: {server: *here, namespace: plugin}
    source:
      repoURL: *url
      path: component
      plugin: {name: own, env: [{name: A, value: b}], parameters: [{name: a, array: [b]}, {name: m, map: {a: b}}]}
children/set.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: envs, namespace: argocd}
  spec:
    goTemplate: true
    goTemplateOptions: [missingkey=zero]
    generators:
      - matrix:
          generators:
            - git: {repoURL: *url, revision: HEAD, files: [{path: envs/*.yaml}], values: {a: b}}
            - clusters: {selector: {matchExpressions: [{key: env, operator: In, values: [prod]}]}, values: {c: d}}
      - merge:
          mergeKeys: [name]
          generators:
            - list: {elements: [{name: one, level: a}]}
            - list: {elements: [], elementsYaml: "[{name: one, level: b}]"}
        selector: {matchLabels: {level: b}}
    template: &template
      metadata: {name: "{{.level}}-{{.name}}", labels: {a: b}, finalizers: [resources-finalizer.argocd.argoproj.io]}
      spec:
        project: default
        destination: {server: *here, namespace: shared}
        source: {repoURL: *url, path: small}
        syncPolicy: *automated
    templatePatch: "metadata: {annotations: {a: b}}"
    syncPolicy: {applicationsSync: sync, preserveResourcesOnDeletion: false}
    preservedFields: {annotations: [a]}
    ignoreApplicationDifferences: [{name: b-one, jsonPointers: [/spec/source]}]
    strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: a, operator: In, values: [b]}]}]}}
argocd/previews.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: previews, namespace: argocd}
  spec:
    generators:
      - pullRequest: {github: {owner: acme, repo: web, labels: [preview]}, filters: [{branchMatch: .*}]}
    template: {<<: *template, metadata: {name: "preview-{{number}}"}}
argocd/folders.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: folders, namespace: argocd}
  spec:
    generators:
      - git:
          repoURL: *url
          revision: HEAD
          directories: [{path: sm*}, {path: smith, exclude: true}]
          pathParamPrefix: p
          template: {metadata: {labels: {c: d}}, spec: {project: default, destination: {}}}
    template: {<<: *template, metadata: {name: "{{p.path.basename}}"}}
children/project.yaml:
  apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {<<: *meta, name: team}
  spec:
    sourceRepos: ["*"]
    sourceNamespaces: [a]
    destinations: [{server: "*", name: "*", namespace: "*"}]
    clusterResourceWhitelist: [{group: "*", kind: "*"}]
    namespaceResourceBlacklist: [{group: "", kind: LimitRange}]
    syncWindows: [{kind: allow, schedule: "* * * * *", duration: 1h, applications: ["*"]}]
children/cluster.yaml:
  apiVersion: v1
  kind: Secret
  metadata: {name: us, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster, env: prod}}
  stringData: {name: us, server: https://us.example.com, config: "{}"}
  data: {project: dGVhbQ==}
children/argocd-cm.yaml:
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: argocd-cm, namespace: argocd}
  data:
    kustomize.buildOptions: --enable-helm
    application.resourceTrackingMethod: annotation+label
    application.instanceLabelKey: app
    resource.exclusions: !text [{apiGroups: [a], kinds: [B], clusters: ["*"]}]
    resource.customizations.ignoreDifferences.all: !text {jsonPointers: [/a], jqPathExpressions: [.b]}
    resource.customizations: !text {apps/Deployment: {ignoreDifferences: "jsonPointers: [/a]"}}
envs/prod.yaml: {level: prod, nested: {list: [1, 2]}}
small/config.yaml: {apiVersion: v1, kind: ConfigMap, metadata: {name: small}, data: {a: b}}
plain/db.yaml: &db
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: db
    namespace: plain
    labels: {a: b}
    annotations: {argocd.argoproj.io/sync-options: Replace=true, argocd.argoproj.io/sync-wave: "2"}
    ownerReferences: [{kind: A, name: b}]
  spec:
    selector: {matchLabels: {a: b}}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
    volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: db, image: web, env: [{name: A, value: b}]}]}}
plain/more.yaml:
  apiVersion: v1
  kind: List
  items:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shared}}
    - {apiVersion: v1, kind: Secret, metadata: {name: s}, type: Opaque, immutable: true, data: {a: Yg==}}
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: files}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: buckets.example.com}
      spec: {group: example.com, scope: Cluster, names: {kind: Bucket}, versions: [{name: v1, served: true}]}
    - {apiVersion: example.com/v1, kind: Bucket, metadata: {name: b}}
    - {apiVersion: batch/v1, kind: Job, metadata: {generateName: j-, annotations: {helm.sh/hook: pre-install}}}
plain/.argocd-source.yaml: {directory: {recurse: true}}
overlay/db.yaml: *db
overlay/service.yaml: {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None, ports: [{port: 1}]}}
overlay/patch.yaml: {apiVersion: v1, kind: Service, metadata: {name: db, labels: {c: d}}}
overlay/kustomization.yaml:
  resources: [db.yaml, service.yaml]
  namespace: overlay
  images: [{name: web, newTag: "1"}]
  replicas: [{name: db, count: 1}]
  labels: [{pairs: {e: f}}]
  commonAnnotations: {c: d}
  patches: [{path: patch.yaml}]
  configMapGenerator: [{name: c, files: [key=patch.yaml], literals: [a=b]}]
  transformers: [!text {apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: patch.yaml}]
  helmGlobals: {chartHome: charts}
  helmCharts: [{name: inner, releaseName: inner, valuesInline: {a: b}}]
overlay/charts/inner/Chart.yaml: {apiVersion: v2, name: inner, version: 1.0.0}
overlay/charts/inner/values.yaml: {}
component/kustomization.yaml: {kind: Component, commonAnnotations: {owner: a}}
chart/Chart.yaml:
  apiVersion: v2
  name: chart
  version: 1.0.0
  appVersion: "1"
  dependencies: [{name: library, version: 1.0.0, repository: "file://../library", alias: other, condition: a.b}]
chart/values.yaml: {level: debug}
chart/.argocd-source-chart.yaml: {helm: {parameters: [{name: c, value: d}]}}
chart/templates/config.yaml: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "{{ .Values.level }}"}}
library/Chart.yaml: {apiVersion: v2, name: library, version: 1.0.0}
