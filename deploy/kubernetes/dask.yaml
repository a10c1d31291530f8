# A Dask scheduler, and workers for `riido batch --scheduler` and `riido serve --scheduler`.
# Dask has no authentication: whoever reaches these pods can run code in them, and read the contracts.
# This policy works only if the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: riido-dask
spec:
  podSelector:
    matchLabels:
      riido-dask: member
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: riido-dask, operator: In, values: [member, client]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: riido-scheduler
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: riido
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: riido
        app.kubernetes.io/component: scheduler
        riido-dask: member
    spec:
      automountServiceAccountToken: false
      # Their variables would begin with RIIDO_, as riido's own settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        # It starts no sandbox.
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: scheduler
          image: riido:0.2.0
          args: [dask, scheduler, --no-dashboard]
          ports:
            - name: dask
              containerPort: 8786
          readinessProbe:
            tcpSocket: {port: dask}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: riido-scheduler
spec:
  selector:
    app.kubernetes.io/name: riido
    app.kubernetes.io/component: scheduler
  ports:
    - {name: dask, port: 8786, targetPort: dask}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: riido-workers
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: riido
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: riido
        app.kubernetes.io/component: worker
        riido-dask: member
    spec:
      automountServiceAccountToken: false
      # Their variables would begin with RIIDO_, as riido's own settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile:
          type: Localhost
          localhostProfile: riido.json
        # Remove this for nodes without AppArmor, which would refuse the pod.
        appArmorProfile:
          type: Localhost
          localhostProfile: riido-container
      containers:
        - name: worker
          image: riido:0.2.0
          args: [dask, worker, "tcp://riido-scheduler:8786", --nworkers, auto, --no-dashboard]
          env:
            # Dask's profiler sees nothing of Go's tools, and takes time from them.
            - name: DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED
              value: "False"
            - name: RIIDO_CACHE_GIB
              value: "15"
          resources:
            requests: {cpu: "2", memory: 8Gi, ephemeral-storage: 20Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
