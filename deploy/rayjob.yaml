# Not yet run. Needs KubeRay 1.6, the image of deploy/Dockerfile, a ReadWriteMany claim named
# pzsl-shared that holds the prepared data, and a secret named pzsl-s3 with the AWS_* variables.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: pzsl-train
spec:
  entrypoint: >-
    pzsl train --graph s3://BUCKET/graph.zarr --data /shared/data --out /shared/run
    --workers 2 --threads 4 --gpus 1 --wait 900
  # A retry makes a new cluster, which resumes from the checkpoint. That covers a lost head.
  backoffLimit: 2
  # A pod that cannot be scheduled would otherwise hold the rest for ever.
  preRunningDeadlineSeconds: 1800
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          securityContext:
            fsGroup: 1000
          containers:
            - name: head
              image: REGISTRY/pzsl:0.1.0
              envFrom:
                - secretRef:
                    name: pzsl-s3
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts:
                - {name: shared, mountPath: /shared}
          volumes:
            - name: shared
              persistentVolumeClaim:
                claimName: pzsl-shared
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext:
              fsGroup: 1000
            containers:
              - name: worker
                image: REGISTRY/pzsl:0.1.0
                env:
                  - {name: PZSL_CACHE, value: /cache}
                envFrom:
                  - secretRef:
                      name: pzsl-s3
                resources:
                  requests: {cpu: "8", memory: 56Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "8", memory: 56Gi, nvidia.com/gpu: "1"}
                volumeMounts:
                  - {name: shared, mountPath: /shared}
                  - {name: cache, mountPath: /cache}
            volumes:
              - name: shared
                persistentVolumeClaim:
                  claimName: pzsl-shared
              # The node's own disk, for its shards.
              - name: cache
                emptyDir:
                  sizeLimit: 200Gi
