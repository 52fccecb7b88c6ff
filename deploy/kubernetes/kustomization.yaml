apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [scheduler.yaml, workers.yaml, nightly.yaml]
# Point these at your own registry.
images:
  - {name: shapebeam, newName: registry.example.com/shapebeam, newTag: "0.1.0"}
  - {name: shapebeam-cuda, newName: registry.example.com/shapebeam-cuda, newTag: "0.1.0"}
