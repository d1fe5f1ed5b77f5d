# Each room is one part, lowest first, and scripts/checks/layers.py says which may use which.
foreach(room base os trace results protocol library analysis present run engines studies cli)
  add_subdirectory(${room})
endforeach()
