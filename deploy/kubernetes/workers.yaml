# Decoding sets the pace, so a dozen workers feed the two processes that use each card.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shapebeam-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: shapebeam, role: worker}
  template:
    metadata:
      labels: {app: shapebeam, role: worker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: tls
          secret: {secretName: shapebeam-tls, defaultMode: 288}
      containers:
        - name: worker
          image: shapebeam-cuda
          command:
            [dask, worker, "tls://shapebeam-scheduler:8786", --nworkers, "12", --nthreads, "1", --memory-limit, "0",
             --no-dashboard, --dashboard-address, "127.0.0.1:0"]
          envFrom:
            - secretRef: {name: shapebeam-storage}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "12", memory: 32Gi}
            limits: {nvidia.com/gpu: 1}
