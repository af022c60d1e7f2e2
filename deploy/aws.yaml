# Not yet run. Install boto3, fill in the capitals, then:
#   ray up deploy/aws.yaml            # gives the nodes your token
#   ray dashboard deploy/aws.yaml     # forwards the Jobs API to http://127.0.0.1:8265
cluster_name: pzsl
max_workers: 4
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-east-1
  # Or `ray down` would keep the machines' disks, and their bill.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: REGISTRY/pzsl:0.1.0
  container_name: pzsl
  run_options: ["--volume /shared:/shared", "--ulimit nofile=65536:65536"]
  worker_run_options: ["--gpus all"]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      ImageId: AMI_WITH_DOCKER
      IamInstanceProfile: {Name: PROFILE_FOR_THE_BUCKET_AND_EC2}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 300, VolumeType: gp3}
  gpu:
    min_workers: 2
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: g6.4xlarge
      ImageId: AMI_WITH_DOCKER_AND_NVIDIA_DRIVERS
      IamInstanceProfile: {Name: PROFILE_FOR_THE_BUCKET}
      BlockDeviceMappings: *disk

# The data and the runs go on a file system that all nodes share.
initialization_commands:
  - sudo mkdir -p /shared && (mountpoint -q /shared || sudo mount -t nfs4 NFS_SERVER:/ /shared)

# The image has all that is needed.
setup_commands: []
head_setup_commands: []
file_mounts: {}
cluster_synced_files: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
