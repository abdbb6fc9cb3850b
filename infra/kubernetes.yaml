# A Dask cluster, through the Dask operator, and the nightly run on it. See docs/deployment.md.
# It needs the image of docker/Dockerfile, and a Secret named racecourse.

apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: racecourse
  # The operator passes these on to the pods, where the NetworkPolicy looks for them.
  labels:
    app.kubernetes.io/name: racecourse
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: scheduler
          image: &image registry.example.org/racecourse:0.1.0
          # `args`, since `command` would replace the image's init process.
          args: [dask, scheduler, --port=8786, --no-dashboard, "--dashboard-address=:8787"]
          ports:
            - { name: tcp-comm, containerPort: 8786, protocol: TCP }
            - { name: http-dashboard, containerPort: 8787, protocol: TCP }
          readinessProbe:
            httpGet: { port: http-dashboard, path: /health }
            timeoutSeconds: 10
          livenessProbe:
            httpGet: { port: http-dashboard, path: /health }
            initialDelaySeconds: 30
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 1G }
            limits: { memory: 4G }
          securityContext: &unprivileged
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: racecourse
        dask.org/component: scheduler
      ports:
        - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
        - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
  worker:
    replicas: 2
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # One to a node: two pods cannot see each other's bookings, and could pin fits to one CPU.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: racecourse
                  dask.org/component: worker
      containers:
        - name: worker
          image: *image
          # The operator sets the address. The memory above the offer is for the workers themselves.
          args: [racecourse, worker, $(DASK_SCHEDULER_ADDRESS), --cores=4, --memory=16GB]
          envFrom:
            - secretRef: { name: racecourse }
          resources:
            requests: { cpu: "4", memory: 18G }
            limits: { cpu: "4", memory: 18G }
          securityContext: *unprivileged

---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: racecourse-nightly
spec:
  replicas: 1
  # A pod pauses the schedule as it stops, so the old one must go before the new one starts.
  strategy: { type: Recreate }
  selector:
    matchLabels: &nightly
      app.kubernetes.io/name: racecourse
      app.kubernetes.io/component: nightly
  template:
    metadata:
      labels: *nightly
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: nightly
          image: registry.example.org/racecourse:0.1.0
          args:
            - racecourse
            - schedule
            - heuristics # or a study file's URL, such as s3://bucket/studies/sales.toml
            - --cluster=tcp://racecourse-scheduler:8786
            - --cron=0 2 * * *
            - --timezone=UTC
          envFrom:
            - secretRef: { name: racecourse }
          resources:
            requests: { cpu: 500m, memory: 2G }
            limits: { memory: 8G }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }

---
# A scheduler or a worker runs the code of whoever reaches it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: racecourse
spec:
  podSelector: &ours
    matchLabels:
      app.kubernetes.io/name: racecourse
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *ours
    # The operator calls here before it scales down. The image serves only /health on this port.
    - ports:
        - { port: 8787, protocol: TCP }
