userbench_part(model_specs FOLDER spec USES input results
  SOURCES architectures.cpp external_model.cpp input_spec.cpp
          model_config.cpp pretrained.cpp safetensors.cpp yaml_sections.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_part(models USES model_specs torch
    SOURCES bert.cpp blocks.cpp dcgan.cpp densenet.cpp dlrm.cpp gpt.cpp language_model.cpp
            layer.cpp linear.cpp llama.cpp mobile.cpp
            network.cpp plain.cpp resnet.cpp shufflenet.cpp squeezenet.cpp transformer_block.cpp
            unet.cpp vit.cpp)
  userbench_part(model_runtime FOLDER runtime USES models
    SOURCES archive.cpp compiled_model.cpp inputs.cpp model.cpp plugins.cpp saving.cpp
            script_code.cpp script_model.cpp training.cpp values.cpp weights.cpp)
  # Lines for --profile-stack.
  target_compile_options(userbench_models PRIVATE -g1)
endif()
