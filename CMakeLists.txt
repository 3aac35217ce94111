cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(PortalVeinSeg)

# A placeholder until the project has a public address.
set(_home "https://example.org/SlicerPortalVeinSeg")
set(EXTENSION_HOMEPAGE "${_home}")
set(EXTENSION_CONTRIBUTORS "The PortalVeinSeg developers")
set(EXTENSION_DESCRIPTION "Segments the portal vein in CT and the hepatic vessels in 3D ultrasound, with editable centerlines.")
set(EXTENSION_ICONURL "${_home}/PortalVeinSeg.png")
set(EXTENSION_SCREENSHOTURLS "${_home}/docs/images/module.png")
set(EXTENSION_DEPENDS "PyTorch")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(livervessels)
add_subdirectory(PortalVeinSeg)
add_subdirectory(HepaticUSVessels)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
