
j
webteam]
main
nvidia.com/gpuGPU-b::1
nvidia.com/gpuGPU-a::0
volcano.sh/vgpu-memoryx