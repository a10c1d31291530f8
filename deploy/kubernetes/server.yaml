# riido serve. docs/containers.md says what the nodes and the namespace need first.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: riido-cache
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: riido
spec:
  replicas: 1
  # One node at a time can mount the cache.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: riido
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: riido
        app.kubernetes.io/component: server
        # dask.yaml lets pods with this label reach the scheduler.
        riido-dask: client
    spec:
      automountServiceAccountToken: false
      # Their variables would begin with RIIDO_, as riido's own settings do.
      enableServiceLinks: false
      # On SIGTERM the server finishes the work in hand. Allow for your slowest task.
      terminationGracePeriodSeconds: 600
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each start would open the cache's files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: Localhost
          localhostProfile: riido.json
        # Remove this for nodes without AppArmor, which would refuse the pod.
        appArmorProfile:
          type: Localhost
          localhostProfile: riido-container
      containers:
        - name: riido
          image: riido:0.2.0
          # To hand the work to dask.yaml's workers, add: --scheduler, "tcp://riido-scheduler:8786"
          args: [riido, serve, --host, 0.0.0.0, --tasks, /tasks]
          env:
            - name: RIIDO_TOKEN
              valueFrom:
                secretKeyRef: {name: riido, key: token}
            # The volume's size, less room for work under way.
            - name: RIIDO_CACHE_GIB
              value: "15"
          ports:
            - name: http
              containerPort: 8470
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tasks, mountPath: /tasks, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tasks
          persistentVolumeClaim: {claimName: riido-tasks, readOnly: true}
        - name: cache
          persistentVolumeClaim: {claimName: riido-cache}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: riido
spec:
  selector:
    app.kubernetes.io/name: riido
    app.kubernetes.io/component: server
  ports:
    - {name: http, port: 8470, targetPort: http}
