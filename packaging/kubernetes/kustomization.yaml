apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - daemonset.yaml
images:
  - name: localhost/wakelat
    # Where you pushed the image.
    newName: localhost/wakelat
