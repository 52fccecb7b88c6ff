apiVersion: batch/v1
kind: CronJob
metadata:
  name: shapebeam-reindex
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 82800  # A night that hangs must not block the next.
      podFailurePolicy:
        rules:
          # Wrong usage, and a commit with a source in trouble: another try would change nothing.
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 3]}
      template:
        metadata:
          labels: {app: shapebeam, role: job}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          volumes:
            - name: tls
              secret: {secretName: shapebeam-tls, defaultMode: 288}
          containers:
            - name: reindex
              image: shapebeam
              command:
                [shapebeam, reindex, "$(COLLECTION)", --scheduler, "tls://shapebeam-scheduler:8786", --device, cuda, --json]
              envFrom:
                - secretRef: {name: shapebeam-storage}
              volumeMounts:
                - {name: tls, mountPath: /tls, readOnly: true}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: "1", memory: 4Gi}
