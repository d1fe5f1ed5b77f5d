userbench_part(model_specs FOLDER spec USES config
  SOURCES architectures.cpp definition_json.cpp external_model.cpp model_config.cpp)

if(USERBENCH_WITH_TORCH)
  userbench_part(models USES model_specs torch
    SOURCES network.cpp resnet.cpp)
  # LibTorch's headers take longer to compile than any model does.
  set_target_properties(userbench_models PROPERTIES UNITY_BUILD ON)
endif()
