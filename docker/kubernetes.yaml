# Two API servers and a worker, on a PostgreSQL that you provide. Name your image below, then:
#   kubectl create secret generic dockcast --from-literal DATABASE_URL=... --from-literal DOCKCAST_OPERATOR_KEY=...
#   kubectl apply --filename docker/kubernetes.yaml
#
# /readyz is only the startup probe. As a readiness probe it would take every server out of the Service
# while the database is away, although they still serve the forecasts in their memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dockcast-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: dockcast, role: api }
  template:
    metadata:
      labels: { app: dockcast, role: api }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: dockcast
          image: registry.example/dockcast:0.1.0
          args: [serve, --role, api]
          envFrom:
            - secretRef: { name: dockcast }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 3
            periodSeconds: 3
            failureThreshold: 200
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 3
          resources:
            requests: { cpu: "1", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dockcast-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app: dockcast, role: worker }
  template:
    metadata:
      labels: { app: dockcast, role: worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: dockcast
          image: registry.example/dockcast:0.1.0
          args: [serve, --role, worker]
          envFrom:
            - secretRef: { name: dockcast }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 3
            periodSeconds: 3
            failureThreshold: 200
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 3
          resources:
            requests: { cpu: "2", memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: dockcast
spec:
  selector: { app: dockcast, role: api }
  ports:
    - { name: http, port: 80, targetPort: http }
