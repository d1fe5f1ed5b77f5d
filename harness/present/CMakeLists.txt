userbench_part(present USES analysis
  SOURCES comparison/text.cpp comparison/wording.cpp
          dashboard/page_data.cpp dashboard/pairs.cpp dashboard/profile_details.cpp
          dashboard/run_details.cpp dashboard/site.cpp
          explanation/text.cpp
          export/formats.cpp export/junit.cpp export/tables.cpp export/torchbench.cpp export/trackers.cpp
          history/document.cpp history/text.cpp
          race/text.cpp race/wording.cpp result/loads.cpp result/text.cpp)
include(dashboard/page.cmake)
