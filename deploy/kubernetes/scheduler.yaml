apiVersion: apps/v1
kind: Deployment
metadata:
  name: shapebeam-scheduler
spec:
  replicas: 1
  selector:
    matchLabels: {app: shapebeam, role: scheduler}
  template:
    metadata:
      labels: {app: shapebeam, role: scheduler}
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
        - name: scheduler
          image: shapebeam
          command: [dask, scheduler, --protocol, tls, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: shapebeam-scheduler
spec:
  type: ClusterIP
  selector: {app: shapebeam, role: scheduler}
  ports:
    - {name: dask, port: 8786}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shapebeam
spec:
  podSelector:
    matchLabels: {app: shapebeam}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: shapebeam}
